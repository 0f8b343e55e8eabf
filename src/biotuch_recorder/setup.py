from setuptools import find_packages, setup

setup(
    name="biotuch_recorder",
    version="0.1.0",
    packages=find_packages(include=["biotuch_recorder*"]),
    package_data={"": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/biotuch_recorder"]),
        ("share/biotuch_recorder", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "player_node = biotuch_recorder.player_node:main",
            "prompter_node = biotuch_recorder.prompter_node:main",
            "recorder_node = biotuch_recorder.recorder_node:main",
        ]
    },
)
