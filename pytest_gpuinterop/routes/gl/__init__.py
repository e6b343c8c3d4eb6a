"""The routes whose home is OpenGL."""
