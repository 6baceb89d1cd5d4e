"""`OnlineECOCClassifier`: rows and classes may arrive and leave, and sums stand in for rows."""
