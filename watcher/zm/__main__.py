from zm.cli.main import main

main()
