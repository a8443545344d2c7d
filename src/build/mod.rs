//! From TensorFlow source to a tested wheel.
