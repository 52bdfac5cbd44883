import sys

from semseg_ros.cli import main

sys.exit(main())
