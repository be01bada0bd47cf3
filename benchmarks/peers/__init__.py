"""What users would write without dcopula: other libraries, and NumPy where none does the job."""
