format: 1
name: rendered rooms
credit: rendered by semseg_ros
fx: 131.25
fy: 131.25
cx: 79.5
cy: 59.5
depth_scale: 5000
camera_height: 1.2
classes: name
