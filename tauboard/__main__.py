from tauboard.cli import main

main()
