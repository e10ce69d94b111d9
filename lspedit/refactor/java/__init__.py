"""What Java needs beyond its data: overloads, constructors, lambdas, and moves between packages."""
