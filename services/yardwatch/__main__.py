from yardwatch.cli.app import main

main()
