<?xml version="1.0"?>
<package format="3">
  <name>biotuch_io</name>
  <version>0.1.0</version>
  <description>Video, tables, bags and the files of other tools.</description>
  <maintainer email="maintainers@biotuch.invalid">The BioTUCH project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>biotuch_body</exec_depend>
  <exec_depend>biotuch_core</exec_depend>
  <exec_depend>biotuch_msgs</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pandas</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <!-- From PyPI, at the versions in runtime/*.lock: av, charset-normalizer, filelock, mcap, pygltflib, rosbags, threadpoolctl, zstandard -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
