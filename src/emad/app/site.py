from emad.app.server import create_site as create_site  # moved
