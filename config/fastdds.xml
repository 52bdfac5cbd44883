<?xml version="1.0" encoding="UTF-8"?>
<!--
  Lets Fast DDS pass large images and clouds between processes on one machine.
  Stock, its shared-memory segment holds about 0.5 MB. Set this for the process that PUBLISHES:

    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml

  Each such process takes 64 MB of /dev/shm. From Kilted on, the variable is
  FASTDDS_DEFAULT_PROFILES_FILE.

  It names no network transport. ROS adds its own, so a setup that is confined to localhost stays so.
-->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_shared_memory</transport_id>
        <type>SHM</type>
        <segment_size>67108864</segment_size>
        <port_queue_capacity>2048</port_queue_capacity>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_messages" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
        </userTransports>
        <useBuiltinTransports>true</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
