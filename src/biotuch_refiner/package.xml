<?xml version="1.0"?>
<package format="3">
  <name>biotuch_refiner</name>
  <version>0.1.0</version>
  <description>From an estimate and a contact to a refined body.</description>
  <maintainer email="maintainers@biotuch.invalid">The BioTUCH project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>biotuch_body</exec_depend>
  <exec_depend>biotuch_core</exec_depend>
  <exec_depend>biotuch_msgs</exec_depend>
  <exec_depend>message_filters</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <!-- From PyPI, at the versions in runtime/*.lock: smplx and torch (optional) -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
