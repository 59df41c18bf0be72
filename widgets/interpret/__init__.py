"""The parts of the Interpret ECG widget."""
