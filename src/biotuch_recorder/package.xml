<?xml version="1.0"?>
<package format="3">
  <name>biotuch_recorder</name>
  <version>0.1.0</version>
  <description>Recording the graph into a bag, and playing a bag through it.</description>
  <maintainer email="maintainers@biotuch.invalid">The BioTUCH project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>biotuch_core</exec_depend>
  <exec_depend>biotuch_io</exec_depend>
  <exec_depend>biotuch_msgs</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
