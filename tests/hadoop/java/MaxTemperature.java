import java.io.IOException;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * Finds each year's highest temperature in NCDC weather records:
 * {@code hadoop jar jobs.jar MaxTemperature [-D key=value]... INPUT OUTPUT}.
 */
public final class MaxTemperature extends Configured implements Tool {
  public static final class Readings extends Mapper<LongWritable, Text, IntWritable, IntWritable> {
    private static final int MISSING = 9999;
    private static final String GOOD_QUALITY = "01459";
    private final IntWritable year = new IntWritable();
    private final IntWritable tenths = new IntWritable();

    @Override
    protected void map(LongWritable offset, Text record, Context out)
        throws IOException, InterruptedException {
      String line = record.toString();
      year.set(Integer.parseInt(line, 15, 19, 10));
      tenths.set(Integer.parseInt(line, 87, 92, 10));
      if (tenths.get() != MISSING && GOOD_QUALITY.indexOf(line.charAt(92)) >= 0) {
        out.write(year, tenths);
      }
    }
  }

  public static final class Highest extends Reducer<IntWritable, IntWritable, IntWritable, IntWritable> {
    @Override
    protected void reduce(IntWritable year, Iterable<IntWritable> readings, Context out)
        throws IOException, InterruptedException {
      int highest = Integer.MIN_VALUE;
      for (IntWritable reading : readings) {
        highest = Math.max(highest, reading.get());
      }
      out.write(year, new IntWritable(highest));
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf(), "max temperature");
    job.setJarByClass(MaxTemperature.class);
    job.setMapperClass(Readings.class);
    job.setCombinerClass(Highest.class);
    job.setReducerClass(Highest.class);
    job.setOutputKeyClass(IntWritable.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new MaxTemperature(), args));
  }
}
