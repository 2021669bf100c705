"""Where the wheels are learnt from: lists of assets, and downloaded files."""
