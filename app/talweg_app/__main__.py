import sys

from talweg_app.cli import main

sys.exit(main())
