"""What a view needs as a virtual environment: scripts, pip, and the changes made with pip."""
