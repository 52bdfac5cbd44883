<?xml version="1.0" encoding="UTF-8"?>
<!--
  Lets Fast DDS pass large images and clouds between processes on one machine.
  Stock, its shared-memory segment holds about 0.5 MB. Set this for the process that PUBLISHES:

    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml

  Each such process takes 64 MB of /dev/shm.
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
      <transport_descriptor>
        <transport_id>udp</transport_id>
        <type>UDPv4</type>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_messages" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
          <transport_id>udp</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
