from scanworthy.cli import main

main()
