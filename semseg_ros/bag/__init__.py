"""Reading, labelling and writing bags, without ROS."""
