"""Pictures of what the sensors saw. All are drawn without OpenGL."""
