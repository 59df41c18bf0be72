"""The ECG criteria of the Fourth Universal Definition of Myocardial Infarction, and a learner of them."""
