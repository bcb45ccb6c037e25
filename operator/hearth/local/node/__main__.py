import asyncio
import logging
import sys
from pathlib import Path

from hearth.local.node.standin import run

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
asyncio.run(run(Path(sys.argv[1])))
