"""What Go needs beyond its data: moving definitions between the files of a package."""
