"""The flight stack: all that runs on a board. Import its modules one by one, so that RAM goes only to what is used."""
