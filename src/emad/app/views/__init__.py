"""The app's addresses, with a module for each job. What changes anything is a POST, and is answered in JSON."""
