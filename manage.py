#!/usr/bin/env python
from tauboard.cli import main

if __name__ == "__main__":
    main()
