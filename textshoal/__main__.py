from textshoal.cli.main import main

main()
