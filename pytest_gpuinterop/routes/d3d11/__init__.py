"""The routes whose home is Direct3D 11. That to OpenGL is in `routes.gl`."""
