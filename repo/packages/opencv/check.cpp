#include <iostream>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

int main() {
  cv::Mat larger;
  cv::resize(cv::Mat::ones(4, 4, CV_8U), larger, {8, 8});
  cv::imwrite("check" SUFFIX, larger);
  cv::Mat read = cv::imread("check" SUFFIX);
  std::cout << read.cols << " by " << read.rows << "\n";
}
