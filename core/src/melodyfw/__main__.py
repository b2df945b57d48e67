from melodyfw.cli import main

main()
