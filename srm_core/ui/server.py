"""Start the dashboard from any folder."""

from pathlib import Path

from streamlit.web import cli


def serve_app(install_root: Path, host: str, port: int | None) -> None:
    """Run app.py. Streamlit applies the .streamlit/config.toml that lies beside it."""
    is_checkout = (install_root / "pyproject.toml").exists() and (install_root / "app.py").exists()
    folder = install_root if is_checkout else install_root / "srm_lab_app"
    options = [f"--server.address={host}", *([f"--server.port={port}"] if port else [])]
    cli.main(["run", str(folder / "app.py"), *options], prog_name="streamlit")
