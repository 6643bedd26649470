import sys

from cpnet_tf import cli

sys.exit(cli.main())
