import sys

from semseg_ros.node.main import main

sys.exit(main())
