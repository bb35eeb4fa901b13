"""From a trained model to a decision: answers, thresholds, reasons, and scores on new rows."""
