import sys

from gpuadd._cli import main

sys.exit(main())
