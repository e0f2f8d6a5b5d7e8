"""Run the program as `python -m lightning_app`."""

from lightning_app.main import main

if __name__ == "__main__":
    main()
