from scanworthy.images.nifti import read_nifti as read_volume
