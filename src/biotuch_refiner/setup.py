from setuptools import find_packages, setup

setup(
    name="biotuch_refiner",
    version="0.1.0",
    packages=find_packages(include=["biotuch_refiner*"]),
    package_data={"": ["py.typed", "data/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/biotuch_refiner"]),
        ("share/biotuch_refiner", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["refiner_node = biotuch_refiner.refiner_node:main"]},
)
