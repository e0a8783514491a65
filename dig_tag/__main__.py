from dig_tag.cli import main

main()
