import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.Context;
import org.apache.hadoop.yarn.server.nodemanager.LocalDirsHandlerService;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.nodemanager.ResourceView;
import org.apache.hadoop.yarn.server.nodemanager.webapp.WebServer;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.security.ApplicationACLsManager;

/**
 * Runs a ResourceManager and one NodeManager on 127.0.0.1 until the process is ended.
 * They have no web pages, which would need more jars.
 * The one argument is the folder for containers. The addresses that clients need come
 * from yarn-site.xml on the class path.
 */
public final class Yarn {
  public static void main(String[] args) {
    try {
      start(args[0]);
    } catch (Throwable e) {
      // Hadoop's threads would keep a half-started process alive.
      e.printStackTrace();
      System.exit(1);
    }
  }

  private static void start(String data) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    for (String address : new String[] {
      "resourcemanager.admin", "resourcemanager.webapp", "nodemanager", "nodemanager.localizer", "nodemanager.webapp",
    }) {
      conf.set("yarn." + address + ".address", "127.0.0.1:0");
    }
    conf.set("hadoop.tmp.dir", data);
    conf.set("yarn.nodemanager.log-dirs", data + "/logs");
    conf.set("yarn.nodemanager.resource.memory-mb", "12288");
    conf.set("yarn.nodemanager.disk-health-checker.enable", "false");
    // Even so, a disk that is nine tenths full at the start would get no containers.
    conf.set("yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", "100");
    conf.set("yarn.scheduler.capacity.root.queues", "default");
    conf.set("yarn.scheduler.capacity.root.default.capacity", "100");
    conf.set("yarn.scheduler.capacity.maximum-am-resource-percent", "0.5");

    // Lets the two register their metrics in one process.
    DefaultMetricsSystem.setMiniClusterMode(true);
    ResourceManager resources = new ResourceManager() {
      @Override protected void startWepApp() {}
    };
    resources.init(new YarnConfiguration(conf));
    resources.start();
    NodeManager node = new NodeManager() {
      @Override protected WebServer createWebServer(Context context, ResourceView view, ApplicationACLsManager rights, LocalDirsHandlerService dirs) {
        return new WebServer(context, view, rights, dirs) {
          @Override protected void serviceStart() {}
        };
      }
    };
    node.init(new YarnConfiguration(conf));
    node.start();
    while (resources.getResourceScheduler().getNumClusterNodes() == 0) {
      Thread.sleep(100);
    }
    System.out.println("YARN is ready");
    Thread.currentThread().join();
  }
}
