import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;

/**
 * Runs HDFS, YARN with two node managers, and the job history server until it is killed. Creates the
 * file `ready` in the working directory once they accept jobs.
 */
public final class Cluster {
  private static final int NODE_MANAGERS = 2;

  public static void main(String[] args) {
    try {
      start();
    } catch (Throwable error) {
      error.printStackTrace();
      // The daemons that did start would keep the JVM alive.
      Runtime.getRuntime().halt(1);
    }
  }

  private static void start() throws Exception {
    Configuration conf = new JobConf(new HdfsConfiguration());
    MiniDFSCluster hdfs =
        new MiniDFSCluster.Builder(conf, new File("hdfs").getAbsoluteFile()).nameNodePort(8020).build();
    hdfs.waitActive();
    hdfs.getFileSystem().mkdirs(hdfs.getFileSystem().getHomeDirectory());

    MiniMRYarnCluster yarn = new MiniMRYarnCluster("yarn", NODE_MANAGERS);
    yarn.init(conf);
    yarn.start();
    if (!yarn.waitForNodeManagersToConnect(60_000)) {
      throw new IllegalStateException("the node managers did not register");
    }
    Files.createFile(Path.of("ready"));
  }
}
