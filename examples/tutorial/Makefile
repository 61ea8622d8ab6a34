test:
	python3 -m unittest discover --start-directory tests
