from longthread.cli import main

main(prog_name="longthread")
