// Times PCL's depth filter and supervoxels, with the settings of Wolf's thesis.
//
// Standard input holds frames: width and height as uint32, then for each pixel x, y, z as float32
// (NaN in holes) and blue, green, red, alpha as bytes. The one argument is the number of threads.
// Each frame prints a line: seconds, supervoxels, labelled pixels.

#include <pcl/filters/fast_bilateral_omp.h>
#include <pcl/point_cloud.h>
#include <pcl/point_types.h>
#include <pcl/segmentation/supervoxel_clustering.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>

using Point = pcl::PointXYZRGBA;
using Cloud = pcl::PointCloud<Point>;
using Clock = std::chrono::steady_clock;

static Cloud::Ptr read_frame() {
  std::uint32_t size[2];
  if (std::fread(size, sizeof size, 1, stdin) != 1) return nullptr;
  auto cloud = pcl::make_shared<Cloud>(size[0], size[1]);
  cloud->is_dense = false;
  for (Point& point : *cloud) {
    if (std::fread(point.data, 12, 1, stdin) + std::fread(&point.rgba, 4, 1, stdin) != 2) {
      return nullptr;
    }
  }
  return cloud;
}

static void time_frame(const Cloud::Ptr& cloud, int threads) {
  const auto start = Clock::now();

  auto filtered = pcl::make_shared<Cloud>();
  pcl::FastBilateralFilterOMP<Point> filter(threads);
  filter.setSigmaS(10.0f);
  filter.setSigmaR(0.05f);
  filter.setInputCloud(cloud);
  filter.filter(*filtered);

  pcl::SupervoxelClustering<Point> clustering(0.01f, 0.3f);
  clustering.setUseSingleCameraTransform(true);
  clustering.setColorImportance(0.6f);
  clustering.setNormalImportance(1.0f);
  clustering.setSpatialImportance(0.3f);
  clustering.setInputCloud(filtered);
  std::map<std::uint32_t, pcl::Supervoxel<Point>::Ptr> supervoxels;
  clustering.extract(supervoxels);
  clustering.refineSupervoxels(1, supervoxels);
  const auto labels = clustering.getLabeledCloud();

  const std::chrono::duration<double> seconds = Clock::now() - start;
  const auto labelled = std::count_if(
      labels->begin(), labels->end(), [](const auto& point) { return point.label != 0; });
  std::printf("%.6f %zu %td\n", seconds.count(), supervoxels.size(), labelled);
}

int main(int count, char** arguments) {
  const int threads = count > 1 ? std::atoi(arguments[1]) : 1;
  while (const auto cloud = read_frame()) time_frame(cloud, threads);
}
