from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="biotuch",
    version="0.1.0",
    packages=find_packages(include=["biotuch*"]),
    package_data={"": ["py.typed", "data/*", "templates/*/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/biotuch"]),
        ("share/biotuch", ["package.xml"]),
        ("bin", ["bin/biotuch"]),
        ("share/biotuch/launch", [str(path) for path in Path("launch").glob("*.*")]),
        ("share/biotuch/config", [str(path) for path in Path("config").glob("*.*")]),
    ],
    entry_points={
        "console_scripts": [
            "biotuch = biotuch.cli:main",
            "plan_graph = biotuch.live.planning:main",
            "session_node = biotuch.live.session_node:main",
        ]
    },
)
