rosbag2_bagfile_information:
  version: 9
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 1798881446052089808
  duration:
    nanoseconds: 889564184
  message_count: 117
  topics_with_message_count:
  - topic_metadata:
      name: /biotuch/prompt
      type: biotuch_msgs/msg/Prompt
      serialization_format: cdr
      type_description_hash: RIHS01_31a1eab1c35bb0d272cc88175dd8a560a3d622cf7d0b63084a0e85dc15b41c56
      offered_qos_profiles: []
    message_count: 1
  - topic_metadata:
      name: /biotuch/impedance
      type: biotuch_msgs/msg/ImpedanceBlock
      serialization_format: cdr
      type_description_hash: RIHS01_6799fe2e7acddf5bcc741dec6d4bef5a85b1c9efc02bb7425b8a3b7eb274939e
      offered_qos_profiles: []
    message_count: 90
  - topic_metadata:
      name: /biotuch/camera_info
      type: sensor_msgs/msg/CameraInfo
      serialization_format: cdr
      type_description_hash: RIHS01_b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275
      offered_qos_profiles: []
    message_count: 5
  - topic_metadata:
      name: /biotuch/estimate
      type: biotuch_msgs/msg/BodyEstimate
      serialization_format: cdr
      type_description_hash: RIHS01_b0a2c43c5b5791fd66fd20cec8ab95ec3d3f77808127839597982e009de294a9
      offered_qos_profiles: []
    message_count: 5
  - topic_metadata:
      name: /biotuch/refined
      type: biotuch_msgs/msg/RefinedBody
      serialization_format: cdr
      type_description_hash: RIHS01_f7d9dea4d6dc825f4d17d30c5fe2d168d967e3402ac0f0faba07198de0f7e043
      offered_qos_profiles: []
    message_count: 5
  - topic_metadata:
      name: /biotuch/contact
      type: biotuch_msgs/msg/ContactState
      serialization_format: cdr
      type_description_hash: RIHS01_144bc32b0412ac77a681d4aa0d9eacbbf09a2cdef05b325a0e5073f46d7f8d74
      offered_qos_profiles: []
    message_count: 10
  - topic_metadata:
      name: /biotuch/note
      type: biotuch_msgs/msg/Note
      serialization_format: cdr
      type_description_hash: RIHS01_cbc4b5c49f41ca703bef8d0f358957cbeb152e59ed60461a6439d77dbaa29606
      offered_qos_profiles: []
    message_count: 1
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - bag_format_2_0.mcap
  files:
  - path: bag_format_2_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1798881446052089808
    duration:
      nanoseconds: 889564184
    message_count: 117
  custom_data:
    biotuch_format_version: '2'
    biotuch_settings: '{"baud": 115200, "body_model": "", "body_model_hash": "c982bf80e11ed8c8",
      "body_model_name": "open_body", "camera_offset_s": "0.0", "clock_hz": 0.0, "depth_sigma_m":
      0.09, "estimate_shift_m": -0.8, "gestures": "nose,chest,palm_point,hover_mouth,cheek,shoulder,hand_back,forehead,rub_chest,both_cheeks",
      "hand": "either", "idle_hand_period": 4, "image_height": 480, "image_rate_hz":
      30.0, "image_width": 640, "impedance": "", "impedance_rate_hz": 1000.0, "jpeg_quality":
      90, "keypoint_sigma_m": 0.01, "mfia_amplitude_v": 0.0, "mfia_current_range_a":
      0.01, "mfia_device": "", "mfia_frequency_hz": 2290000.0, "mfia_rate_hz": 13400.0,
      "mfia_terminals": 2, "mfia_voltage_range_v": 1.0, "participant": "S01", "person":
      0, "posture": "standing", "protocol": "standard", "sample_rate_hz": 0.0, "seed":
      0, "sensor": "sim", "simulated": true, "smoothing_cutoff_hz": 3.0, "smoothing_speed_gain":
      12.0, "smoothing_window_s": 0.12, "start": "auto", "start_ns": 1798881444491950169,
      "time_column": "", "time_unit": "auto", "turn_deg": 0.0, "value_column": "",
      "vmc": ""}'
  ros_distro: jazzy
