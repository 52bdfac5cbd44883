from xml.etree import ElementTree

from semseg_ros.common.resources import config_folder
from semseg_ros.node.large_messages import remedy


def test_the_profile_adds_no_network_transport_and_keeps_those_of_ros():
    profile = ElementTree.parse(config_folder() / "fastdds.xml")
    assert [kind.text for kind in profile.iterfind(".//{*}type")] == ["SHM"]
    assert profile.findtext(".//{*}useBuiltinTransports") == "true"


def test_the_remedy_fits_the_middleware():
    assert "_DEFAULT_PROFILES_FILE=" in remedy("rmw_fastrtps_cpp", {})
    assert "to /my.xml" in remedy("rmw_fastrtps_cpp", {"FASTDDS_DEFAULT_PROFILES_FILE": "/my.xml"})
    assert "net.core.rmem_max" in remedy("rmw_cyclonedds_cpp", {})
    assert "fastdds" not in remedy("rmw_cyclonedds_cpp", {}) + remedy("rmw_zenoh_cpp", {})
