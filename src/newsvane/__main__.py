from newsvane.cli import main

main()
