"""`python -m dcopula` is the command `dcopula`."""

from dcopula.cli import main

if __name__ == "__main__":
    main(prog_name="dcopula")
