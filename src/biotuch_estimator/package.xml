<?xml version="1.0"?>
<package format="3">
  <name>biotuch_estimator</name>
  <version>0.1.0</version>
  <description>SMPL-X parameters from images.</description>
  <maintainer email="maintainers@biotuch.invalid">The BioTUCH project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>biotuch_body</exec_depend>
  <exec_depend>biotuch_core</exec_depend>
  <exec_depend>biotuch_msgs</exec_depend>
  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <!-- From PyPI, at the versions in runtime/*.lock: ai-edge-litert, flatbuffers, and MediaPipe's networks -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
